# Debian and not Alpine: Temporal's worker needs glibc.
FROM node:22-bookworm-slim AS build
WORKDIR /opt/rowbell
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# Temporal's worker trusts the system's certificates, and the slim image has none.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/rowbell /opt/rowbell
RUN ln -s /opt/rowbell/dist/cli/main.js /usr/local/bin/rowbell
ENV NODE_ENV=production
USER node
# Mount a project here.
WORKDIR /project
ENTRYPOINT ["rowbell"]
CMD ["serve"]
