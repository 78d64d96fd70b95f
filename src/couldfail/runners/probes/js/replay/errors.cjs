// Which errors a function means to throw, and which come by accident or from a test's own checks.
'use strict';
const { isError } = require('./structure.cjs');

// What the engine says when code fails by no `throw` of its own.
const ACCIDENT = new RegExp(
  '^(Cannot (read|set|destructure|convert|use|create|assign|add|access|mix|define|delete) |Invalid (array|string|typed|count|time v|code point|regular e)' +
    '|Maximum call|Reduce of|Assignment to|Converting circ|URI malf|Unexpected (token|end|non-)|Division by|Iterator |Spread syntax|Right-hand)' +
    '|\\S is not (a function|a constructor|iterable|async iterable|defined|valid JSON)|\\(\\) \\w* ?argument must be|was called on |in JSON at|to a BigInt',
);

// A test's own check, as against one in the product.
const isTestsCheck = (error) =>
  isError(error) &&
  Boolean(
    error.matcherResult ||
      (/Assertion/.test(error.name) && /[./](test|spec)s?[./]|node_modules/.test(error.stack.split(/\n\s+at /)[1])),
  );

const isAccident = (error) =>
  isTestsCheck(error) ||
  (isError(error) && /^(Type|Range|Reference|Syntax|URI)Error$/.test(error.name) && ACCIDENT.test(error.message)) ||
  /^ERR_(INVALID_ARG|OUT_OF_RANGE|BUFFER)/.test(error?.code);

// What a test's callback expects holds only for the test's own input.
function unchecked(callback) {
  try {
    return callback();
  } catch (error) {
    if (!isTestsCheck(error)) throw error;
  }
}

module.exports = { isAccident, unchecked };
