import { z } from 'zod';
import type { Context } from '../../engine/context.ts';

interface Call {
  context: Context;
  /** The one parameter of the path, if it has one. */
  id: string;
  by: string;
}

export interface Endpoint {
  method: 'get' | 'post';
  path: string;
  summary: string;
  /** The query of a GET, or the JSON body of a POST. */
  input: z.ZodObject;
  output: z.ZodType;
  handle(call: Call, input: never): Promise<unknown>;
}

export function endpoint<S extends z.ZodRawShape>(
  route: `${'GET' | 'POST'} /${string}`,
  summary: string,
  shape: S,
  output: z.ZodType,
  handle: (call: Call, input: z.output<z.ZodObject<S>>) => Promise<unknown>,
): Endpoint {
  const [method = '', path = ''] = route.split(' ');
  return {
    method: method.toLowerCase() as Endpoint['method'],
    path: `/api${path}`,
    summary,
    input: z.strictObject(shape),
    output,
    handle,
  };
}

/** A result that is streamed as it is. */
export class Download {
  constructor(
    readonly filename: string,
    readonly type: string,
    readonly content: AsyncIterable<Uint8Array>,
  ) {}
}
