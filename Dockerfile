# The provider's image. `npm run release` or `npm run build` makes the one file that it adds.
FROM node:24-bookworm-slim
COPY dist/manager.mjs /capd/manager.mjs
ENTRYPOINT ["node", "/capd/manager.mjs"]
