# From the top of the repository: docker build -f manifests/docker/Dockerfile -t countersign .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION COMMIT
RUN CGO_ENABLED=0 GOOS="$TARGETOS" GOARCH="$TARGETARCH" go build -trimpath -o /image/usr/local/bin/ \
      -ldflags "-s -w -X main.releaseVersion=$VERSION -X main.releaseCommit=$COMMIT" ./cmd/countersign \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && install -m 644 LICENSE /image/LICENSE \
    && mkdir /empty

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /empty /var/lib/countersign
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
WORKDIR /etc/countersign
EXPOSE 8080 9090
ENTRYPOINT ["/usr/local/bin/countersign"]
CMD ["serve", "--log-format", "json"]
