// A folder imports only from folders on later lines. Those on one line know nothing of each other.
const LAYERS = {
  src: [
    ['cli'],
    ['testing'],
    ['dev'],
    ['workers'],
    ['web', 'activities'],
    ['operations'],
    ['engine'],
    ['actions'],
    ['mail', 'slack', 'sources', 'temporal', 'store'],
    ['channels'],
    ['workflows'],
    ['rules'],
    ['definitions'],
    ['templates'],
    ['base'],
  ],
  'src/engine': [
    ['upkeep'],
    ['revisions'],
    ['delivery'],
    ['evaluation'],
    ['runs'],
    ['changes'],
    ['requests'],
    ['checks'],
  ],
  'src/definitions': [['project'], ['alert'], ['schedule'], ['yaml']],
};

/** The files at the top of a folder are its lowest layer. */
function layerRules([root, layers]) {
  const inside = (folders) => `^${root}/(${folders.join('|')})/`;
  const upwards = layers.flatMap((layer, depth) =>
    layer.map((folder) => ({
      from: { path: inside([folder]) },
      to: { path: inside(layers.slice(0, depth + 1).flat()), pathNot: inside([folder]) },
    })),
  );
  return [...upwards, { from: { path: `^${root}/[^/]+$` }, to: { path: inside(layers.flat()) } }].map((rule) => ({
    name: 'layers',
    ...rule,
  }));
}

const rules = [
  { name: 'no-circle', from: {}, to: { circular: true } },
  ...Object.entries(LAYERS).flatMap(layerRules),
  {
    name: 'drivers-stay-behind-the-seam',
    from: { path: '^src/', pathNot: '^src/sources/' },
    to: { path: '^src/sources/(postgres|mysql)/|node_modules/(mysql2|pg-copy-streams)/' },
  },
  {
    name: 'pg-is-for-the-store-and-sources',
    from: { path: '^src/', pathNot: '^src/(sources/|store/|base/postgres-client|dev/postgres)' },
    to: { path: 'node_modules/(@types/)?pg/' },
  },
  {
    name: 'workflows-do-no-io',
    from: { path: '^src/workflows/' },
    to: { path: '^src/', pathNot: '^src/workflows/', dependencyTypesNot: ['type-only'] },
  },
  {
    name: 'engine-uses-the-workflow-client',
    from: { path: '^src/(engine|actions|operations)/', pathNot: 'operations/connect' },
    to: { path: '^src/temporal/|@temporalio' },
  },
];

export default {
  forbidden: rules.map((rule) => ({ severity: 'error', ...rule })),
  // It parses with TypeScript 6, since 7 has no API for that. `tsc` is 7.
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules' } },
};
