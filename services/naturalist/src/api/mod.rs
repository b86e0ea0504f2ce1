//! NaturalistService, over gRPC and as JSON.

mod predict;
mod request;
mod resolve;
mod submit_forecast;

use std::sync::Arc;

use rimba_api::v1::{
    self as pb,
    naturalist_service_server::{NaturalistService, NaturalistServiceServer, SERVICE_NAME},
};
use rimba_runtime::{
    MAX_REQUEST_BYTES,
    replica::feed::Subscription,
    server::{Method, access::Caller},
};
use tonic::{Request, Response, Status, service::Routes};

use crate::state::Replica;

pub(crate) fn routes(replica: &Arc<Replica>) -> ((&'static str, Routes), Vec<Method>) {
    let api = Arc::new(Api { replica: replica.clone(), requests: tokio::sync::Mutex::new(()) });
    let methods = vec![
        Method::unary(
            "Predict",
            "/v1/predict",
            &api,
            |request: &pb::PredictRequest| request.track,
            |api: Arc<Api>, request| async move { NaturalistService::predict(&*api, request).await },
        ),
        Method::unary(
            "Resolve",
            "/v1/resolve",
            &api,
            |_| false,
            |api: Arc<Api>, request| async move { NaturalistService::resolve(&*api, request).await },
        )
        .may_wait(resolve::MAX_WAIT),
        Method::unary(
            "SubmitForecast",
            "/v1/forecasts",
            &api,
            |_| true,
            |api: Arc<Api>, request| async move { NaturalistService::submit_forecast(&*api, request).await },
        ),
        Method::new("SubscribeCalls", "/v1/calls", replica.feed.route()),
    ];
    (
        (
            SERVICE_NAME,
            Routes::new(
                NaturalistServiceServer::from_arc(api)
                    .max_decoding_message_size(MAX_REQUEST_BYTES)
                    .accept_compressed(tonic::codec::CompressionEncoding::Gzip),
            ),
        ),
        methods,
    )
}

struct Api {
    replica: Arc<Replica>,
    /// Held while a bot's request is appended, so that this replica's do not race each other.
    requests: tokio::sync::Mutex<()>,
}

#[tonic::async_trait]
impl NaturalistService for Api {
    async fn predict(&self, request: Request<pb::PredictRequest>) -> Result<Response<pb::PredictResponse>, Status> {
        self.predict(Caller::of(&request)?, request.into_inner()).await.map(Response::new)
    }

    async fn resolve(&self, request: Request<pb::ResolveRequest>) -> Result<Response<pb::ResolveResponse>, Status> {
        self.resolve(Caller::of(&request)?, request.into_inner()).await.map(Response::new)
    }

    type SubscribeCallsStream = Subscription;

    async fn subscribe_calls(
        &self,
        request: Request<pb::SubscribeCallsRequest>,
    ) -> Result<Response<Subscription>, Status> {
        self.replica.feed.subscribe(&Caller::of(&request)?, request.get_ref()).await.map(Response::new)
    }

    async fn submit_forecast(
        &self,
        request: Request<pb::SubmitForecastRequest>,
    ) -> Result<Response<pb::SubmitForecastResponse>, Status> {
        self.submit_forecast(Caller::of(&request)?, request.into_inner()).await.map(Response::new)
    }
}
