import type { AgentSession } from "./agent.ts";

export function createSession(): AgentSession {
  let id: string | undefined;
  // The adapter alone knows these types, and names them at each call.
  let messages: unknown[] = [];
  let held: unknown;
  return {
    get id() {
      return id;
    },
    capture(next) {
      id ||= next || undefined;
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
}
