FROM node:24-bookworm-slim
COPY main.mjs /main.mjs
ARG BUILD
ENV BUILD=$BUILD
ENTRYPOINT ["node", "/main.mjs"]
