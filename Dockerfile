FROM rust:1.95-slim-bookworm AS build
WORKDIR /build
COPY Cargo.toml Cargo.lock ./
COPY .cargo/config.toml .cargo/
COPY config/azdrift.example.toml config/
COPY migrations migrations
COPY src src
COPY LICENSE ./
RUN cargo rustc --profile dist --locked --bin azdrift -- -C target-feature=+crt-static \
  && mkdir -p /made/empty && cp target/dist/azdrift LICENSE /etc/ssl/certs/ca-certificates.crt /made

# scripts/release has these already, and gives them as `--build-context parts=FOLDER` in place of the stages so far.
FROM scratch AS parts
COPY --from=build /made /

FROM scratch
COPY --from=parts /azdrift /usr/local/bin/azdrift
COPY --from=parts /ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=parts /LICENSE /usr/share/doc/azdrift/LICENSE
COPY --from=parts --chown=65532:65532 /empty /tmp
# Without a database, `serve` keeps a SQLite file in the working directory.
COPY --from=parts --chown=65532:65532 /empty /var/lib/azdrift
WORKDIR /var/lib/azdrift
ENV PATH=/usr/local/bin
# A number, since Kubernetes cannot check runAsNonRoot against a name.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/azdrift"]
CMD ["--help"]
