# One image for every role. From the checkout's root: docker build -f infra/deploy/Dockerfile -t tickroom:0.2.0 .

# Every node of a Ray cluster needs the same Python, down to its patch number. pybullet has wheels up to 3.11.
ARG PYTHON=3.11.13

FROM node:22-bookworm-slim AS web
WORKDIR /src/platform/web
COPY platform/web/ ./
RUN npm ci --include=dev --no-audit --no-fund && npm run build

FROM python:${PYTHON}-bookworm AS wheels
WORKDIR /src
COPY . .
COPY --from=web /src/gateway/tickroom_gateway/web/ gateway/tickroom_gateway/web/
# This stage has a compiler, for the hot path, and for the platforms on which pybullet has no wheel.
RUN TICKROOM_SKIP_WEB_BUILD=1 pip wheel --no-cache-dir --constraint constraints.txt --wheel-dir /wheels ".[physics]"

FROM python:${PYTHON}-slim-bookworm
# Not in a virtualenv: KubeRay runs `ray` from a login shell, which resets PATH.
RUN --mount=from=wheels,source=/wheels,target=/wheels \
    pip install --no-cache-dir --no-index --compile /wheels/*.whl \
    && python -m compileall -q -x 'site-packages|/tests?/' "$(python -c 'import os; print(os.path.dirname(os.__file__))')" \
    && useradd --uid 10001 --create-home --home-dir /var/lib/tickroom tickroom
ENV PYTHONUNBUFFERED=1 RAY_USAGE_STATS_ENABLED=0
USER 10001
WORKDIR /var/lib/tickroom
EXPOSE 8000
ENTRYPOINT ["tickroom"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
