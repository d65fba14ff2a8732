import { loadHarborTasks } from "niceeval/loaders";

export default await loadHarborTasks("evals/harbor");
