import type { AgentSession } from "./agent.ts";

export function createSession(): AgentSession {
  // The adapter alone knows these types, and names them at each call.
  let messages: unknown[] = [];
  let held: unknown;
  const session: AgentSession & { id: string | undefined } = {
    id: undefined,
    capture(next) {
      session.id ||= next || undefined;
    },
    state: {},
    history: <Message>() => ({
      get: () => [...messages] as Message[],
      commit(next: Message[]) {
        messages = [...next];
      },
    }),
    hold(state) {
      held = state;
    },
    take<T>() {
      const state = held as T | undefined;
      held = undefined;
      return state;
    },
  };
  return session;
}
