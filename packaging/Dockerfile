# From the root of the checkout: docker build -f packaging/Dockerfile -t tailrace .
FROM debian:12 AS build
COPY . /src
RUN /src/dev package

FROM debian:12-slim
COPY --from=build /src/build/*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/*.deb && rm -rf /tmp/*.deb /var/lib/apt/lists/*
# Kubernetes can tell only from a number that the user is not root.
RUN usermod --uid 10001 tailrace && chown tailrace /etc/tailrace /var/lib/tailrace
USER 10001
WORKDIR /etc/tailrace
ENTRYPOINT ["tailrace"]
CMD ["sync"]
