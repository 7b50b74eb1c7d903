# Any Debian-like image with Python 3.11 or newer will do.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# Further extras, such as "[dask]" or "[dask,msk]".
ARG EXTRAS=""
COPY pyproject.toml README.md LICENSE /source/
COPY monitor /source/monitor
RUN python3 -m venv /opt/labelmon \
    && /opt/labelmon/bin/pip install --no-cache-dir "/source[avro,protobuf]" \
    && /opt/labelmon/bin/pip install --no-cache-dir "/source${EXTRAS}"
COPY deploy/image /opt/labelmon/image
RUN NUMBA_CACHE_DIR=/opt/labelmon/kernels /opt/labelmon/bin/python /opt/labelmon/image/compile.py \
    && chmod -R a+rX /opt/labelmon/kernels /opt/labelmon/image

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/labelmon labelmon \
    && install -d -o labelmon -g labelmon -m 700 /var/lib/labelmon
COPY --from=build /opt/labelmon /opt/labelmon
ENV PATH=/opt/labelmon/bin:/usr/local/bin:/usr/bin:/bin \
    NUMBA_CACHE_DIR=/tmp/labelmon-kernels \
    LABELMON_LISTEN=0.0.0.0:9464 \
    LABELMON_STATE_DIR=/var/lib/labelmon
USER 10001:10001
WORKDIR /var/lib/labelmon
VOLUME /var/lib/labelmon
EXPOSE 9464
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
    CMD ["python", "/opt/labelmon/image/healthy.py"]
ENTRYPOINT ["/opt/labelmon/image/with-kernels", "labelmon"]
CMD ["run", "-c", "/etc/labelmon/config.yaml"]
