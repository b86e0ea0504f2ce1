//! NaturalistService, over gRPC and as JSON.

mod predict;
mod request;
mod resolve;
mod submit_forecast;

use std::sync::Arc;

use rimba_api::v1::PredictRequest;
use rimba_runtime::server::Method;

use crate::state::Replica;

pub(crate) fn methods(replica: &Arc<Replica>) -> Vec<Method> {
    let api = Arc::new(Api { replica: replica.clone(), requests: tokio::sync::Mutex::new(()) });
    let predict = async |api: Arc<Api>, caller, request| api.predict(caller, request).await;
    let resolve = async |api: Arc<Api>, caller, request| api.resolve(caller, request).await;
    let submit = async |api: Arc<Api>, caller, request| api.submit_forecast(caller, request).await;
    vec![
        Method::unary("Predict", "/v1/predict", &api, |request: &PredictRequest| request.track, predict),
        Method::unary("Resolve", "/v1/resolve", &api, |_| false, resolve).may_wait(resolve::MAX_WAIT),
        Method::unary("SubmitForecast", "/v1/forecasts", &api, |_| true, submit),
        replica.feed.over_both("SubscribeCalls", "/v1/calls"),
    ]
}

struct Api {
    replica: Arc<Replica>,
    /// Held while a bot's request is appended, so that this replica's do not race each other.
    requests: tokio::sync::Mutex<()>,
}
