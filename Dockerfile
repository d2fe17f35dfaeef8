FROM python:3.12-slim AS build
RUN python -m venv /opt/pagecast
COPY . /src
RUN /opt/pagecast/bin/pip install --no-cache-dir -c /src/constraints.txt /src

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home --home-dir /var/lib/pagecast pagecast
COPY --from=build /opt/pagecast /opt/pagecast
ENV PATH=/opt/pagecast/bin:$PATH
USER 10001
WORKDIR /var/lib/pagecast
ENTRYPOINT ["pagecast"]
CMD ["worker"]
