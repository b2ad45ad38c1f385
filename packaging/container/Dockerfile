# From the top of the repository:
#   docker build -f packaging/container/Dockerfile -t delayq .
ARG BASE=docker.io/library/debian:13-slim

FROM $BASE AS build
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends make
WORKDIR /src
COPY . .
RUN make -s compiler-packages
# Without it, the Makefile's own flags are used.
ARG CFLAGS
RUN make -s -j"$(nproc)" install-programs PREFIX=/usr DESTDIR=/image && \
    packaging/container/complete-root /image && mkdir /empty

FROM scratch
COPY --from=build /image/ /
# The default data folder, as the working folder is /. There is no VOLUME: an unnamed one would be
# removed with the container, and would hide that from the daemon's warning.
COPY --from=build --chown=7733:7733 /empty/ /delayq-data/
USER 7733:7733
WORKDIR /
# `docker stop` kills after 10 s.
ENV PATH=/usr/bin DELAYQD_LISTEN=0.0.0.0:7733 DELAYQD_HTTP=0.0.0.0:7734 DELAYQD_STOP_GRACE=8s
EXPOSE 7733 7734
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m CMD ["delayqd", "--health-check"]
ENTRYPOINT ["delayqd"]
