FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock build.rs ./
COPY proto proto
COPY src src
# crates/runtime/rimba.toml is a link to this file.
COPY config/rimba.toml config/rimba.toml
COPY crates crates
COPY services services
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package rimba && cp target/release/rimba /rimba

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 10001 --group 10001 /data
COPY --from=build /rimba /usr/local/bin/rimba
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# `rimba up` keeps its embedded store here.
WORKDIR /data
EXPOSE 50051 8080
ENTRYPOINT ["rimba"]
CMD ["--help"]
