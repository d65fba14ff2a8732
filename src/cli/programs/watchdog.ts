import { watchSupervisor } from "../worker/orphan.ts";

watchSupervisor().ref();
