// Every command, by its job. A module is loaded only when one of its commands is asked for.

import type { Register } from './invocation.ts';

export type Module = () => Promise<{ register: Register }>;

const alerts: Module = () => import('./alerts.ts');
const apply: Module = () => import('./apply.ts');
const check: Module = () => import('./check.ts');
const delegations: Module = () => import('./delegations.ts');
const history: Module = () => import('./history.ts');
const mailbox: Module = () => import('./mailbox.ts');
const maintenance: Module = () => import('./maintenance.ts');
const project: Module = () => import('./project.ts');
const records: Module = () => import('./records.ts');
const requests: Module = () => import('./requests.ts');
const serve: Module = () => import('./serve.ts');
const subscriptions: Module = () => import('./subscriptions.ts');
const test: Module = () => import('./test.ts');
const tokens: Module = () => import('./tokens.ts');

export const COMMANDS: Record<string, [usage: string, description: string, module: Module][]> = {
  'Write alerts:': [
    ['init', 'start a project, with a sample that runs as it stands', project],
    ['new <alert>', 'start an alert', project],
    ['validate', 'check the files, with no server', project],
    ['next <alert>', 'list its due times, with no server', project],
    ['test [files...]', 'play tests/*.yaml on a virtual clock, with no server of yours', test],
    ['dev', 'run local servers and the workers, and apply on every save', serve],
    ['mailbox [mail]', 'list, read or answer the local mail of `rowbell dev`', mailbox],
    ['schema', 'write the JSON Schemas for editors into schema/', project],
  ],
  'Run an installation:': [
    ['apply', 'check the files against the sources, and put them in force', apply],
    ['serve', 'run the workers until stopped', serve],
    ['doctor', 'try every connection, permission and trigger', maintenance],
    ['maintenance', 'stop all work in a known time, and resume it exactly', maintenance],
    ['token', 'manage the tokens of the HTTP API', tokens],
    ['inbound', 'take in one mail from standard input', requests],
    ['uninstall <source>', 'remove all that Rowbell put in a source', apply],
  ],
  'Control checks:': [
    ['check <alert>', 'check an alert or a suite, and wait for the outcome', check],
    [
      'retry <check>',
      "perform only what a check has not done; or what a request's answer has not, as request/7",
      check,
    ],
    ['pending', 'list the checks that were asked for and have not run', check],
    ['reschedule <check>', 'change a pending check', check],
    ['cancel <check>', 'cancel a check, pending or running', check],
    ['pause [alert]', 'stop checking', alerts],
    ['resume [alert]', 'check again', alerts],
    ['silence <alert>', 'go on checking, but report nothing for a time', alerts],
    ['plans', 'list the pauses, resumptions and windows that are planned with --at', alerts],
    ['unplan <plan>', 'call one of them off', alerts],
  ],
  'See what happened:': [
    ['alerts', 'list the applied alerts', alerts],
    ['history [alert]', 'list checks, newest first', history],
    [
      'show <check>',
      "show a check's action sets, rows, actions, requests and log; or one request, as request/7",
      history,
    ],
    ['why <alert> <key>', 'say why an exception was or was not reported', alerts],
    [
      'attachment <action> [name]',
      "write a mail's attachment, such as one too large to send (default: its rows)",
      history,
    ],
  ],
  'Requests:': [
    ['requests [alert]', 'list requests, newest first', requests],
    ['respond <request> <keyword>', 'answer a request', requests],
    ['reassign <request> <address>', 'ask someone else instead', requests],
    ['withdraw <request>', 'end a request, and run nothing', requests],
    ['delegate <person>', "have a deputy answer a person's requests", delegations],
    ['delegations', 'list the deputies, now and to come', delegations],
    ['undelegate <person>', "end a person's delegation", delegations],
    ['signature <address>', "show the lines that pass as a person's signature", requests],
  ],
  'Subscriptions:': [
    ['subscribe <watch> <key>', 'follow the changes of one row', subscriptions],
    ['unsubscribe <watch> <key>', 'stop following a row', subscriptions],
    ['subscriptions', 'list subscriptions', subscriptions],
    ['stream', "show a person's changes and notices, newest first", subscriptions],
  ],
  'Records:': [
    ['export', 'write records for an auditor', records],
    ['erase [address]', "remove a person's or a row's data from the store", records],
    ['erasures', 'list who erased something, and when', records],
    ['purge', 'remove the details of checks that are older than their "keep"', history],
  ],
};
