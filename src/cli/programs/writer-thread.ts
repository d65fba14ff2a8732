import { workerData } from "node:worker_threads";
import { serveWrites } from "../../results/writer-thread.ts";

serveWrites(workerData);
