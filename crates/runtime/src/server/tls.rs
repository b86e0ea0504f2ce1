//! The server's certificate, which is read again when its files change.

use std::{sync::Arc, time::SystemTime};

use anyhow::Context;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::TlsAcceptor;

use crate::{config::TlsConfig, names::stamp};

type Stamps = [Option<(SystemTime, u64)>; 2];

pub(super) struct Tls {
    config: TlsConfig,
    stamps: Stamps,
    acceptor: Option<TlsAcceptor>,
}

impl Tls {
    pub(super) fn load(config: &TlsConfig) -> anyhow::Result<Self> {
        Ok(Self { config: config.clone(), stamps: stamps(config), acceptor: acceptor(config)? })
    }

    /// For a new connection. `None` if TLS is off.
    pub(super) fn now(&mut self) -> Option<TlsAcceptor> {
        if std::mem::replace(&mut self.stamps, stamps(&self.config)) != self.stamps {
            match acceptor(&self.config) {
                Ok(renewed) => self.acceptor = renewed,
                Err(error) => tracing::warn!("{error:#}. The last good certificate stays in use"),
            }
        }
        self.acceptor.clone()
    }
}

fn stamps(config: &TlsConfig) -> Stamps {
    [&config.cert_file, &config.key_file].map(|file| file.as_deref().and_then(stamp))
}

fn acceptor(config: &TlsConfig) -> anyhow::Result<Option<TlsAcceptor>> {
    let (Some(cert_file), Some(key_file)) = (&config.cert_file, &config.key_file) else { return Ok(None) };
    let chain = CertificateDer::pem_file_iter(cert_file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain =
        chain.with_context(|| format!("config key tls.cert_file: {} holds no PEM certificate", cert_file.display()))?;
    // The parser's error may quote the file, so it is left out.
    let key = PrivateKeyDer::from_pem_file(key_file).ok();
    let key = key.with_context(|| {
        format!("config key tls.key_file: {} cannot be read as a PEM private key", key_file.display())
    })?;
    #[allow(deprecated, reason = "sui-rpc forces ring, and a second provider would only add build time")]
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
    let mut tls = tls.context("config keys tls.cert_file and tls.key_file do not make a pair")?;
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Some(Arc::new(tls).into()))
}
