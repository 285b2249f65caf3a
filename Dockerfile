FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -tags disable_grpc_modules -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/ ./cmd/lota-operator

# OpenTofu, not Terraform: its licence (MPL-2.0) lets it be shipped. Before 1.12 it keeps no resource identities.
FROM ghcr.io/opentofu/opentofu:1.12.6-minimal AS tofu

# Not a distroless base: the CLI runs git, and git runs ssh, to fetch modules.
FROM debian:13-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git openssh-client libnss-wrapper && \
    rm -rf /var/lib/apt/lists/* && \
    useradd --uid 65532 --create-home --shell /usr/sbin/nologin nonroot && \
    install --directory --mode=1777 /var/cache/lota
# So --data-dir is /var/cache/lota, which any user can write, with a home or without.
ENV XDG_CACHE_HOME=/var/cache
LABEL org.opencontainers.image.title="lota-operator" \
      org.opencontainers.image.description="Includes OpenTofu, under MPL-2.0; its source is at https://github.com/opentofu/opentofu"
COPY --chmod=755 hack/image-ssh.sh /usr/local/bin/ssh
COPY --from=tofu /usr/local/bin/tofu /usr/local/bin/
COPY --from=build /out/lota-operator /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/lota-operator"]
