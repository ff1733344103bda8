# sdmabench with a ROCm-enabled UCX. This recipe has not been built or run.
# docs/install.md has the flags that pass the GPUs to the container.
# From the top of the checkout: docker build . -f packaging/Dockerfile -t sdmabench
ARG BASE=rocm/dev-ubuntu-24.04:7.0.2
FROM ${BASE}
ARG UCX_VERSION=1.19.0

RUN apt-get update && apt-get install -y --no-install-recommends \
        build-essential ca-certificates cmake curl libcmocka-dev libdrm-dev libibverbs-dev \
        ibverbs-providers libjansson-dev libnuma-dev libpmix-dev librdmacm-dev pkg-config && \
    rm -rf /var/lib/apt/lists/*

# configure only warns when it can't use ROCm, hence the test for the transport.
WORKDIR /tmp/ucx
RUN curl -fsSLO "https://github.com/openucx/ucx/releases/download/v${UCX_VERSION}/ucx-${UCX_VERSION}.tar.gz" && \
    tar xf ucx-*.tar.gz --strip-components=1 && \
    contrib/configure-release --prefix=/usr/local --with-rocm=/opt/rocm --without-go --without-java && \
    make -j "$(nproc)" install && test -e /usr/local/lib/ucx/libuct_rocm.so && \
    ldconfig && rm -rf /tmp/ucx

WORKDIR /tmp/sdmabench
COPY . .
RUN tools/install /usr/local && ldconfig && rm -rf /tmp/sdmabench

WORKDIR /
ENTRYPOINT ["sdmabench"]
