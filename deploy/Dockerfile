# Build from the top of the repository: docker build -f deploy/Dockerfile -t nursedesk .
FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 NURSEDESK_DATA_DIR=/var/lib/nursedesk

# Add --build-arg EXTRAS=meaning for docs/meaning.md.
ARG EXTRAS=

# requirements.txt pins the versions. As a constraint, it leaves the development tools out.
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/requirements.txt "/source${EXTRAS:+[$EXTRAS]}" \
    && useradd --system --create-home --home-dir "$NURSEDESK_DATA_DIR" nursedesk

USER nursedesk
WORKDIR /var/lib/nursedesk
EXPOSE 8000
CMD ["gunicorn", "--config", "python:helpdesk.config.gunicorn", "--bind", "0.0.0.0:8000"]
