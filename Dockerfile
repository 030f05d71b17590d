# Packs a Linux binary that is already built: by goreleaser, or by `make build`.
FROM gcr.io/distroless/static-debian12:nonroot
COPY ipctl /usr/bin/ipctl
USER 65532:65532
ENTRYPOINT ["/usr/bin/ipctl"]
