import {
  type Context,
  type Emitter,
  Hash,
  type Liquid,
  type Parser,
  Tag,
  type TagToken,
  type Template,
  type TopLevelToken,
  TypeGuards,
} from 'liquidjs';

/** `{% partial "FILE" a: b %}…{% endpartial %}`, which is what `{% render %}` becomes once its file is written out. */
export class PartialTag extends Tag {
  readonly #hash: Hash;
  readonly #templates: Template[] = [];

  constructor(token: TagToken, rest: TopLevelToken[], liquid: Liquid, parser: Parser) {
    super(token, rest, liquid);
    this.tokenizer.readValue();
    this.#hash = new Hash(this.tokenizer);
    const stream = parser.parseStream(rest);
    stream
      .on('tag:endpartial', () => stream.stop())
      .on('template', (template: Template) => void this.#templates.push(template))
      .on('end', () => {
        throw new Error('a tag is not closed');
      })
      .start();
  }

  *render(context: Context, emitter: Emitter): Generator<unknown, void, object> {
    context.push(yield this.#hash.render(context));
    yield this.liquid.renderer.renderTemplates(this.#templates, context, emitter);
    context.pop();
  }

  // biome-ignore lint/correctness/useYield: Liquid's analysis expects a generator
  *children(): Generator<unknown, Template[]> {
    return this.#templates;
  }

  arguments(): ReturnType<NonNullable<Template['arguments']>> {
    return Object.values(this.#hash.hash).filter(TypeGuards.isValueToken);
  }

  blockScope(): string[] {
    return Object.keys(this.#hash.hash);
  }
}
