# From the root of the checkout:
#   docker build -f examples/deploy/Dockerfile --build-arg VERSION="$(git describe --tags --always)" -t fletch .
#   docker run --stop-timeout 100 -p 127.0.0.1:8080:8080 -v fletch:/home/nonroot \
#     -e ARTEMIS_USER -e ARTEMIS_PASSWORD fletch serve --listen :8080 --broker http://mq1:8161
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG VERSION=unknown
RUN make build VERSION="$VERSION"

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/fletch /usr/local/bin/fletch
# fletch.yaml is read here, and fletch.db is written here.
WORKDIR /home/nonroot
EXPOSE 8080
ENTRYPOINT ["fletch"]
CMD ["serve", "--listen", ":8080"]
