// Usage: node build.js FOLDER
import { cp, readdir, readFile, rm, writeFile } from "node:fs/promises";

import { build } from "esbuild";

const folder = process.argv[2];

// Cockpit serves PatternFly's fonts already, and style.css names those.
const withoutFonts = {
  name: "without-fonts",
  setup(builder) {
    builder.onLoad({ filter: /patternfly-base\.css$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace(/@font-face \{[^}]*\}/g, ""),
      loader: "css",
    }));
  },
};

/** The licence of each package that has code in the page. */
async function licences(inputs) {
  const paths = inputs.map((path) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]);
  let text = "";
  for (const path of [...new Set(paths)].filter(Boolean).sort()) {
    const { name, version, license } = JSON.parse(await readFile(`${path}/package.json`, "utf8"));
    const file = (await readdir(path)).find((entry) => /^licen[cs]e/i.test(entry));
    text += `${name} ${version}: ${license}\n\n${file ? await readFile(`${path}/${file}`, "utf8") : ""}\n`;
  }
  return text;
}

/** Returns the files that have code in the result. */
async function bundle(plugins) {
  const { metafile } = await build({
    entryPoints: ["src/index.tsx"],
    outdir: folder,
    bundle: true,
    minify: true,
    metafile: true,
    target: ["es2020"],
    external: ["../../static/*"],
    loader: { ".svg": "empty", ".png": "empty", ".jpg": "empty" },
    legalComments: "none",
    plugins,
  });
  return Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
}

/** esbuild drops the components that are not used, but would keep their styles. */
const onlyStylesOf = (scripts) => ({
  name: "only-used-styles",
  setup(builder) {
    builder.onLoad({ filter: /react-styles.*\.css$/ }, ({ path }) => {
      const isUsed = scripts.some((script) => path.endsWith(script.replace(/\.m?js$/, ".css")));
      return isUsed ? undefined : { contents: "", loader: "css" };
    });
  },
});

await rm(folder, { recursive: true, force: true });
const scripts = (await bundle([withoutFonts])).filter((path) => path.endsWith("js"));
const used = await bundle([withoutFonts, onlyStylesOf(scripts)]);
await writeFile(`${folder}/licences.txt`, await licences(used));
for (const name of ["index.html", "manifest.json"]) await cp(`src/${name}`, `${folder}/${name}`);
