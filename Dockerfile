# docker build -t stillframe .
# To use a wheel that `make wheel` has built already, add --build-context wheel=build/dist.

FROM docker.io/library/debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends git make
COPY . /stillframe
RUN make -C /stillframe wheel

FROM scratch AS wheel
COPY --from=build /stillframe/build/dist/*.whl /

FROM docker.io/library/debian:13-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv \
  && rm -rf /var/lib/apt/lists
RUN --mount=from=wheel,target=/wheel python3 -m venv /opt/stillframe \
  && /opt/stillframe/bin/pip install --no-cache-dir /wheel/*.whl \
  && install --directory --owner 1000 /models /data
ENV PATH=/opt/stillframe/bin:$PATH HF_HOME=/models HOME=/data
USER 1000
WORKDIR /data
VOLUME /models
EXPOSE 8000
ENTRYPOINT ["stillframe"]
