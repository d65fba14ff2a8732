export { Artifacts, Json, JUnit } from "../reporters/public.ts";
