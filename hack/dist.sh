#!/usr/bin/env bash
# Builds a release: an archive of each program for each platform, the chart, and their checksums.
#
#   VERSION     default: the chart's version
#   PLATFORMS   default: Linux and macOS, on amd64 and arm64
#   DIST        where they go; default: dist
set -euo pipefail
cd "$(dirname "$0")/.."

version=${VERSION:-$(sed -n 's/^version: //p' charts/lota/Chart.yaml)}
version=${version#v}
read -ra platforms <<<"${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}"
dist=${DIST:-dist}

refuse() { echo "$1" >&2 && exit 2; }
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || refuse "VERSION: $version is not a version such as 1.2.3"
for platform in "${platforms[@]}"; do
  [[ $platform =~ ^(linux|darwin)/[a-z0-9]+$ ]] || refuse "PLATFORMS: $platform is not linux/ARCH or darwin/ARCH"
done

# Nothing reaches DIST until all of it is built.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/release"

for platform in "${platforms[@]}"; do
  os=${platform%/*} arch=${platform#*/}
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -tags disable_grpc_modules -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/" ./cmd/...
  for program in lota-operator kubectl-lota; do
    tar -czf "$stage/release/${program}_${version}_${os}_$arch.tar.gz" -C "$stage" "$program"
  done
done
.tools/bin/helm package charts/lota --version "$version" --app-version "$version" --destination "$stage/release" >/dev/null
(cd "$stage/release" && sha256sum -- * >../checksums.txt)

mkdir -p "$dist"
mv "$stage"/release/* "$stage/checksums.txt" "$dist"
cat "$dist/checksums.txt"
