export {
  E2B_OFFICIAL_AGENT_TEMPLATES,
  e2bCodingAgentTemplate,
  NICEEVAL_BUB_E2B_TEMPLATE,
  NICEEVAL_CLAUDE_CODE_E2B_TEMPLATE,
  NICEEVAL_CODEX_E2B_TEMPLATE,
} from "../agents/coding/e2b-template.ts";
export type { E2BCodingAgent, E2BCodingAgentTemplateOptions } from "../agents/coding/e2b-template.ts";
