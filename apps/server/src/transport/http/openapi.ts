import { Controller } from '@nestjs/common';
import { DiscoveryService, MetadataScanner, Reflector } from '@nestjs/core';
import { z } from 'zod';
import { type JsonObject, namedSchemas, pascalCase, problemSchema, referenceTo } from '#api';
import { Described, Route, type RouteDescription } from './route.js';

const TEXT = { type: 'string' };

function contentOf(
  schema: z.ZodType,
  name: string,
  mediaTypes: readonly string[] = ['application/json'],
): JsonObject {
  const described = schema instanceof z.ZodString ? TEXT : referenceTo(schema, name);
  return Object.fromEntries(mediaTypes.map((mediaType) => [mediaType, { schema: described }]));
}

function parametersOf({ path, query, headers = {} }: RouteDescription & { path: string }): JsonObject[] {
  const { properties = {} } = query ? z.toJSONSchema(query, { io: 'input' }) : {};
  return [
    ...Array.from(path.matchAll(/:(\w+)/g), ([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: TEXT,
    })),
    ...Object.entries(properties).map(([name, schema]) => ({ name, in: 'query', schema })),
    ...Object.entries(headers).map(([name, description]) => ({
      name,
      in: 'header',
      description,
      schema: TEXT,
    })),
  ];
}

function responsesOf(route: RouteDescription, name: string): JsonObject {
  const content = route.status === 204 ? undefined : contentOf(route.answer, name, route.gives);
  const headers =
    route.answerHeaders &&
    Object.fromEntries(
      Object.entries(route.answerHeaders).map(([header, description]) => [
        header,
        { description, schema: TEXT },
      ]),
    );
  return {
    [route.status ?? 200]: { description: 'The answer', headers, content },
    ...(route.badRequest && {
      400: { description: 'A refusal', content: contentOf(route.badRequest, `${name}Refusal`) },
    }),
    ...(route.failureStatus && { [route.failureStatus]: { description: 'The answer is no', content } }),
    default: route.failsAsText
      ? { description: 'A failure', content: { 'text/plain': { schema: TEXT } } }
      : { $ref: '#/components/responses/Problem' },
    ...(route.failure && {
      default: { description: 'A failure', content: contentOf(route.failure, `${name}Failure`, route.gives) },
    }),
  };
}

function operationOf(operationId: string, route: RouteDescription & { path: string }): JsonObject {
  const name = pascalCase(operationId);
  const parameters = parametersOf(route);
  return {
    operationId,
    summary: route.summary,
    security:
      route.requires === 'nothing' ? [] : route.requires.split(' or ').map((scope) => ({ apiKey: [scope] })),
    parameters: parameters.length > 0 ? parameters : undefined,
    requestBody: route.body && {
      required: true,
      content: contentOf(route.body, `${name}Request`, route.takes),
    },
    responses: responsesOf(route, `${name}Answer`),
  };
}

/** Builds the document from the handlers' own `@Route`s, and so from the schemas that validate requests. */
@Controller()
export class OpenApiController {
  private built: JsonObject | undefined;

  constructor(
    private readonly discovery: DiscoveryService,
    private readonly scanner: MetadataScanner,
    private readonly reflector: Reflector,
  ) {}

  @Route('GET /openapi.json', { summary: 'This document', requires: 'nothing', answer: z.looseObject({}) })
  getOpenApi(): JsonObject {
    return (this.built ??= {
      openapi: '3.1.0',
      info: { title: 'Sayso', version: '1', license: { name: 'MIT', identifier: 'MIT' } },
      paths: this.paths(),
      components: {
        securitySchemes: { apiKey: { type: 'http', scheme: 'bearer' } },
        responses: {
          Problem: {
            description: 'A failure',
            content: contentOf(problemSchema, 'Problem', ['application/problem+json']),
          },
        },
        // Last, since describing the rest is what names them.
        schemas: namedSchemas(),
      },
    });
  }

  private paths(): Record<string, JsonObject> {
    const paths: Record<string, JsonObject> = {};
    for (const { instance } of this.discovery.getControllers()) {
      const handlers = instance as Record<string, () => unknown>;
      for (const name of this.scanner.getAllMethodNames(handlers)) {
        const route = this.reflector.get(Described, handlers[name] as () => unknown) as
          Parameters<typeof Described>[0] | undefined;
        if (!route) continue;
        const operations = (paths[route.path.replace(/:(\w+)/g, '{$1}')] ??= {});
        operations[route.method.toLowerCase()] = operationOf(name, route);
      }
    }
    return paths;
  }
}
