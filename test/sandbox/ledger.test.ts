import { describe, expect, test } from "vitest";
import { openLedger } from "../../src/sandbox/ledger/index.ts";
import { packTar } from "../../src/sandbox/tar.ts";
import { applyChanges, readWorkspace, replaceInWorkspace } from "../../src/sandbox/workspace.ts";
import { blamed } from "../support/blame.ts";
import { seeded } from "../support/random.ts";
import { hasBubblewrap, hasDocker } from "../support/services.ts";
import { busybox, debian, isolated, open, plain } from "./support.ts";

async function tracked(spec = plain(), options = {}) {
  const opened = await open(spec);
  const ledger = await openLedger(opened.instance, options);
  const turn = async (script, commandOptions) => {
    await ledger.beginTurn();
    await opened.sh(script, commandOptions);
    return ledger.endTurn();
  };
  return { ...opened, ledger, turn };
}

const pathsOf = ({ files }) => files.map(({ path }) => path);
const textOf = (version) => version && Buffer.from(version.bytes).toString();

describe.each([
  ["GNU tools", true, plain],
  ["busybox", hasDocker, busybox],
])("with %s", (_name, available, spec) => {
  test.skipIf(!available)("applying each turn's changes rebuilds the tree", async () => {
    const names = [
      "a",
      "b",
      "'-r f'",
      `"$(printf 'x\\377')"`,
      `"$(printf 'x\\376\\ny')"`,
      String.raw`'q\t*'`,
      "n".repeat(120),
    ];
    const tree = `find . ! -type d -exec sh -c 'for f; do echo "$(stat -c "%f %n" "$f") $(readlink "$f" || md5sum <"$f")" | od -An -c | tr -d " \n"; echo; done' sh {} + | sort`;
    const [agent, copy] = [await tracked(spec()), await tracked(spec())];
    const random = seeded(7);
    const path = () => `./${random.list(1, 3, () => random.pick(names)).join("/")}`;
    const make = (how) => `p=${path()}; mkdir -p "\${p%/*}" && rm -rf "$p" && ${how}`;
    const steps = [
      () => make(`printf '\\${random.int(0, 255).toString(8)}' >"$p"`),
      () => make(`: >"$p"`),
      () => make(`ln -s /nowhere/${random.pick(names)} "$p"`),
      () => make(`echo twin >"$p" && ln -f "$p" twin`),
      () => `rm -rf ./${random.pick(names)}`,
      () => `find ./${random.pick(names)} -type f -exec chmod ${random.pick([600, 755, 444])} {} +`,
    ];
    let changes = 0;
    for (let round = 0; round < 15; round++) {
      const turn = await agent.turn(`${random.list(1, 8, () => random.pick(steps)()).join("\n")}\ntrue`);
      await copy.ledger.beginTurn();
      await applyChanges(copy.instance, turn.files);
      expect(await copy.ledger.endTurn(), `round ${round}`).toEqual(turn);
      expect(await copy.sh(tree), `round ${round}`).toBe(await agent.sh(tree));
      changes += turn.files.length;
    }
    expect(changes).toBeGreaterThan(30);
  });

  test.skipIf(!available)("only what changes during a turn is the agent's", async () => {
    const { sandbox, turn } = await tracked(spec());
    expect(await turn("true")).toMatchObject({ files: [], excluded: [] });
    await sandbox.writeFiles({ note: "eval\n", "dist/old": "", "node_modules/a/b": "" });
    const second = await turn("echo agent >note; rm dist/old");
    expect(second.files.map(({ before, after }) => [textOf(before), textOf(after)])).toEqual([["eval\n", "agent\n"]]);
    expect(second.excluded).toEqual(["dist"]);
    const third = await turn("touch note; echo agent >note");
    expect(third).toMatchObject({ files: [], excluded: [] });
    expect(third.workspaceHash).not.toBe(second.workspaceHash);
  });

  test.skipIf(!available)("keeping size and mtime hides nothing, however long ago the file was written", async () => {
    const { sh, turn } = await tracked(spec());
    await sh("echo A >file; touch -t 202001010000 file; sleep 1.1");
    expect(pathsOf(await turn("echo B >file; touch -t 202001010000 file"))).toEqual(["file"]);
  });

  test.skipIf(!available)("include and ignore are git pathspecs", async () => {
    const { turn } = await tracked(spec(), {
      include: ["dist/keep", "node_modules/*.json"],
      ignore: ["*.log", "tmp/"],
    });
    const files =
      "dist/keep/a dist/other node_modules/p/package.json node_modules/p/index.js src/x.log tmp/a src/tmp/a .venv/a build";
    const changes = await turn(`for f in ${files}; do mkdir -p "$(dirname $f)"; echo >$f; done`);
    expect(pathsOf(changes)).toEqual(["build", "dist/keep/a", "node_modules/p/package.json", "src/tmp/a"]);
    expect(changes.excluded).toEqual([".venv", "dist", "node_modules", "src/x.log", "tmp"]);
  });

  test.skipIf(!available)("link loops, pipes and huge files do not stall it", async () => {
    const { turn } = await tracked(spec());
    const script = "ln -s . loop; ln -s b a; ln -s a b; mkfifo pipe; truncate -s 100G huge; truncate -s 33M large";
    const { files } = await turn(script);
    expect(files.map(({ path, after }) => [path, after.size, Boolean(after.bytes)])).toEqual([
      ["a", 1, true],
      ["b", 1, true],
      ["huge", 100 * 2 ** 30, false],
      ["large", 33 * 2 ** 20, false],
      ["loop", 1, true],
    ]);
    expect(pathsOf(await turn("true"))).toEqual([]);
    expect(pathsOf(await turn("for f in huge large; do echo x | dd of=$f conv=notrunc; done"))).toEqual([
      "huge",
      "large",
    ]);
  });
});

test("a nested git repository's files are in the diff, with or without a commit", async () => {
  const { turn } = await tracked();
  const commit = "git -C b add . && git -C b -c user.name=a -c user.email=a@b commit -qm one";
  const changes = await turn(`git init -q a; git init -q b; echo 1 >a/f; echo f >a/.gitignore; echo 2 >b/f; ${commit}`);
  expect(pathsOf(changes)).toEqual(["a/.gitignore", "a/f", "b/f"]);
});

test("a flood of files is refused, and blamed on the agent", async () => {
  const { turn } = await tracked();
  expect(await blamed(turn("seq 10001 | xargs touch"), "workspace.diff")).toMatchObject({
    code: "diff-too-large",
    blame: "agent",
  });
});

test("deleting the workspace deletes its files", async () => {
  const { sandbox, turn } = await tracked();
  await sandbox.writeFiles({ file: "x" });
  expect((await turn('rm -rf "$PWD"')).files).toEqual([{ path: "file", before: expect.anything() }]);
});

test("a turn that begins during another takes none of its changes away", async () => {
  const { sh, ledger } = await tracked();
  await ledger.beginTurn();
  await sh("touch first");
  await ledger.beginTurn();
  expect(pathsOf(await ledger.endTurn())).toEqual(["first"]);
  await sh("touch second");
  expect(pathsOf(await ledger.endTurn())).toEqual(["second"]);
});

test("beginTurn returns what the eval wrote since the last look", async () => {
  const { sandbox, ledger } = await tracked();
  for (const name of ["first", "second"]) {
    await sandbox.writeFiles({ [name]: name });
    expect((await ledger.beginTurn()).map(({ path, after }) => [path, textOf(after)])).toEqual([[name, name]]);
    await ledger.endTurn();
  }
});

test("two turns take four calls", async () => {
  const { instance, sandbox, sh } = await open();
  let calls = 0;
  const ledger = await openLedger({ ...instance, exec: (request) => (calls++, instance.exec(request)) }, {});
  await sandbox.writeFiles(Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`src/${index}`, `${index}`])));
  for (const script of ["echo new >src/1", "rm src/2; ln -s 1 src/link"]) {
    await ledger.beginTurn();
    await sh(script);
    expect((await ledger.endTurn()).files).not.toEqual([]);
  }
  expect(calls).toBe(4);
});

test.skipIf(!hasDocker)("a root agent that wipes /tmp and locks folders hides nothing", async () => {
  const { sandbox, turn } = await tracked(debian());
  await sandbox.writeFiles({ test: "before\n" });
  const script =
    "echo after >test; mkdir locked; echo x >locked/f; chmod 0 locked/f locked; rm -rf /tmp/* /tmp/.[a-z]*";
  const { files } = await turn(script, { root: true });
  expect(files.map(({ path, before, after }) => [path, textOf(before), textOf(after)])).toEqual([
    ["locked/f", undefined, "x\n"],
    ["test", "before\n", "after\n"],
  ]);
  await sandbox.writeFiles({ "locked/hidden-test": "still arrives" });
});

test.skipIf(!hasBubblewrap)("without root, a folder that the agent locks is its error", async () => {
  const { turn } = await tracked(isolated());
  const locking = turn("mkdir locked; echo x >locked/f; chmod 0 locked");
  expect(await blamed(locking, "workspace.diff")).toMatchObject({ code: "workspace-unreadable", blame: "agent" });
});

describe("copying a workspace", () => {
  test("brings excluded folders, and removes what the archive lacks", async () => {
    const [from, to] = [await open(), await open()];
    await from.sh(
      "mkdir -p node_modules/.bin empty; echo 'echo ran' >node_modules/tool; chmod +x node_modules/tool; ln -s ../tool node_modules/.bin/tool",
    );
    await to.sh("mkdir -p stale/deep; touch .stale; chmod 0 stale/deep");
    await replaceInWorkspace(to.instance, await readWorkspace(from.instance));
    expect(await to.sh("LC_ALL=C ls -A; node_modules/.bin/tool")).toBe("empty\nnode_modules\nran\n");
  });

  test("puts chosen paths back without writing through the agent's links", async () => {
    const { instance, sandbox, sh } = await open();
    await sandbox.writeFiles({ "tests/a.js": "real\n", "config.js": "real\n", "other.js": "eval\n" });
    const paths = ["tests/a.js", "./config.js", "absent/"];
    const archive = await readWorkspace(instance, paths);
    await sh(
      "mkdir ~/out absent; echo safe | tee ~/out/a.js >~/out/c; rm -r tests config.js; ln -s ~/out tests; ln -s ~/out/c config.js; echo agent >other.js",
    );
    await replaceInWorkspace(instance, archive, paths);
    expect(await sh("cat tests/a.js config.js other.js ~/out/*; ls")).toBe(
      "real\nreal\nagent\nsafe\nsafe\nconfig.js\nother.js\ntests\n",
    );
  });

  test("refuses a record that leaves the workspace or lacks content", async () => {
    const { instance } = await open();
    const outside = packTar([{ path: "../escape", kind: "file", mode: 0o644, bytes: Buffer.from("x") }]);
    await expect(replaceInWorkspace(instance, outside)).rejects.toMatchObject({ code: "path-outside-workspace" });
    const after = { kind: "file", mode: 0o644, size: 1, sha256: "" };
    await expect(applyChanges(instance, [{ path: "../x", before: after }])).rejects.toMatchObject({
      code: "path-outside-workspace",
    });
    await expect(applyChanges(instance, [{ path: "x", after }])).rejects.toMatchObject({ code: "replay-incomplete" });
  });
});
