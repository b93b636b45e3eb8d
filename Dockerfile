# One image runs every role. For a game of your own, copy this file and pass --build-arg PROGRAM=its-binary.

# This image has the C and C++ compilers that SQLite, aws-lc, ring, mimalloc and Luau need.
FROM rust:1.95-bookworm AS build
ARG PROGRAM=worldmesh
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --bin "$PROGRAM" && cp "target/release/$PROGRAM" /worldmesh

FROM debian:bookworm-slim
# The authorities that the certificates of PostgreSQL and of an https:// admin URL are checked against.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 /var/lib/worldmesh
COPY --from=build /worldmesh /usr/local/bin/worldmesh
USER 10001:10001
WORKDIR /var/lib/worldmesh
ENTRYPOINT ["worldmesh"]
CMD ["--help"]
