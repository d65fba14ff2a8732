// A language model of random weights, in GGUF 3. It knows nothing, but a real server loads it, and so speaks its real protocol.
import { seeded } from "../support/random.ts";

const WIDTH = 32;
const TYPE = { u32: 4, i32: 5, f32: 6, bool: 7, text: 8, list: 9 };
const TOKEN = { unknown: 2, control: 3, byte: 6 };

/** Three special tokens, and then one for each byte. */
export const tokenOfByte = (byte) => byte + 3;
const TOKENS = [
  "<unk>",
  "<s>",
  "</s>",
  ...Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`),
];

const bytes = (numbers) => Buffer.from(numbers.buffer);
const u64 = (value) => bytes(BigUint64Array.of(BigInt(value)));
const write = {
  u32: (value) => bytes(Uint32Array.of(value)),
  i32: (value) => bytes(Int32Array.of(value)),
  f32: (value) => bytes(Float32Array.of(value)),
  bool: (value) => Buffer.of(Number(value)),
  text: (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]),
};

function field([name, type, value]) {
  const body = Array.isArray(value)
    ? [write.u32(TYPE.list), write.u32(TYPE[type]), u64(value.length), ...value.map(write[type])]
    : [write.u32(TYPE[type]), write[type](value)];
  return Buffer.concat([write.text(name), ...body]);
}

export function randomModel() {
  const fields = [
    ["general.architecture", "text", "llama"],
    ["llama.context_length", "u32", 4096],
    ["llama.embedding_length", "u32", WIDTH],
    ["llama.feed_forward_length", "u32", WIDTH],
    ["llama.block_count", "u32", 1],
    ["llama.attention.head_count", "u32", 1],
    ["llama.attention.layer_norm_rms_epsilon", "f32", 1e-5],
    ["tokenizer.ggml.model", "text", "llama"],
    ["tokenizer.ggml.add_space_prefix", "bool", false],
    ["tokenizer.ggml.tokens", "text", TOKENS],
    ["tokenizer.ggml.scores", "f32", TOKENS.map(() => 0)],
    [
      "tokenizer.ggml.token_type",
      "i32",
      TOKENS.map((_, id) => [TOKEN.unknown, TOKEN.control, TOKEN.control][id] ?? TOKEN.byte),
    ],
  ];
  const squares = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
  const tensors = [
    ...["token_embd", "output"].map((name) => [name, [WIDTH, TOKENS.length]]),
    ...["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"].map((name) => [name, [WIDTH]]),
    ...squares.map((name) => [`blk.0.${name}`, [WIDTH, WIDTH]]),
  ];
  let weights = 0;
  const index = tensors.flatMap(([name, shape]) => {
    const entry = [
      write.text(`${String(name)}.weight`),
      write.u32(shape.length),
      ...shape.map(u64),
      write.u32(0),
      u64(4 * weights),
    ];
    weights += shape.reduce((a, b) => a * b);
    return entry;
  });
  const head = Buffer.concat([
    Buffer.from("GGUF"),
    write.u32(3),
    u64(tensors.length),
    u64(fields.length),
    ...fields.map(field),
    ...index,
  ]);
  const { next } = seeded(1);
  const data = Float32Array.from({ length: weights }, () => (next() - 0.5) / 10);
  return Buffer.concat([head, Buffer.alloc((32 - (head.length % 32)) % 32), bytes(data)]);
}
