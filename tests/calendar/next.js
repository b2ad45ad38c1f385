// Reads lines of "expression TAB zone TAB Unix seconds", and answers each with the next firing
// that cron-parser finds, in Unix seconds, or with its refusal.
import { readFileSync } from 'node:fs';
import { CronExpressionParser } from 'cron-parser';

function answer(line) {
  const [expression, tz, after] = line.split('\t');
  try {
    const options = { tz, currentDate: new Date(after * 1000) };
    return CronExpressionParser.parse(expression, options).next().getTime() / 1000;
  } catch (error) {
    return error.message;
  }
}

console.log(readFileSync(0, 'utf8').trimEnd().split('\n').map(answer).join('\n'));
