# From the project's root: docker build -f deploy/Dockerfile -t plantgate .
FROM python:3.13-slim AS build
COPY pyproject.toml README.md LICENSE /project/
COPY src /project/src
RUN python -m venv /opt/plantgate && /opt/plantgate/bin/pip install --no-cache-dir "/project[all]"

FROM python:3.13-slim
# The SQL Server driver loads these.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libltdl7 libkrb5-3 libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/plantgate plantgate
COPY --from=build /opt/plantgate /opt/plantgate
ENV PATH=/opt/plantgate/bin:$PATH
USER 10001
VOLUME /var/lib/plantgate
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=3)"]
ENTRYPOINT ["plantgate"]
CMD ["serve", "/etc/plantgate/plantgate.yaml", "--http", "--host", "0.0.0.0", "--port", "8000"]
