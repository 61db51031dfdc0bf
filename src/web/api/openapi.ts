import { createRequire } from 'node:module';
import { z } from 'zod';
import type { Endpoint } from './endpoint.ts';
import { ENDPOINTS } from './endpoints.ts';

function schemaOf(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

const json = (schema: object): object => ({ content: { 'application/json': { schema } } });
const REFUSED = {
  description: 'The request was refused, or failed',
  ...json(schemaOf(z.object({ error: z.string() }), 'output')),
};

function operationOf({ method, path, summary, input, output }: Endpoint): object {
  const given = schemaOf(input, 'input');
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const inQuery = Object.entries(method === 'get' ? (given.properties ?? {}) : {}).map(([name, schema]) => ({
    name,
    in: 'query',
    required: given.required?.includes(name) ?? false,
    schema,
  }));
  return {
    summary,
    parameters: [...inPath, ...inQuery],
    requestBody: method === 'post' ? json(given) : undefined,
    responses: {
      200: {
        description: 'Done. A list with more pages has a Link header with rel="next".',
        ...json(schemaOf(output, 'output')),
      },
      default: REFUSED,
    },
  };
}

export function openApi(): object {
  const paths: Record<string, object> = {
    '/inbound': {
      post: {
        summary: 'Take in one mail. When this answers, the reply is stored',
        parameters: ['from', 'to'].map((name) => ({
          name,
          in: 'query',
          description: 'From the envelope',
          schema: { type: 'string' },
        })),
        requestBody: { content: { 'message/rfc822': {} } },
        responses: { 200: { description: 'Stored' }, default: REFUSED },
      },
    },
  };
  for (const each of ENDPOINTS) {
    const path = each.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [each.method]: operationOf(each) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Rowbell', version: createRequire(import.meta.url)('../../../package.json').version },
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    security: [{ token: [] }],
    paths,
  };
}
