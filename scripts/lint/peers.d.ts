// The benchmark's peers, which only `make bench` installs.
declare module "bullmq";
declare module "ioredis";
declare module "graphile-worker";
