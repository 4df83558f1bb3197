# What the suite tests and Plantgate does not offer: a reason, then its scenarios.
# `scenario:check` excuses one check and holds the scenario to the rest.

? Plantgate never calls a model and reads no client's files, so it asks for neither sampling nor roots.
: - tools-call-sampling
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-capability-check
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

? The one thing that Plantgate asks a user is to approve an action, with one fixed form. An action needs an
  idempotency_key, which the suite's calls lack.
: - input-required-result-basic-elicitation
  - input-required-result-request-state
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-missing-input-response
  - input-required-result-non-tool-request
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-ignore-extra-params
  - input-required-result-validate-input

? HTTP has no sessions, so that any replica can answer any request. An older client cannot be asked anything
  there, and cannot resume a stream.
: - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - server-session-lifecycle
  - server-sse-polling
  - server-sse-multiple-streams:server-sse-multiple-streams-session

? An answer is one JSON object. The only other content is the chart of get_telemetry, which a fixture cannot return.
: - tools-call-image
  - tools-call-audio
  - tools-call-embedded-resource
  - tools-call-mixed-content

? Prompts are text.
: - prompts-get-embedded-resource
  - prompts-get-with-image

? Resources are text under schema://, asset:// and guide://, and a config cannot serve the suite's test:// addresses.
: - resources-read-text
  - resources-read-binary
  - resources-templates-read

? Resources are read afresh each time, and cannot be subscribed to.
: - resources-subscribe
  - resources-unsubscribe

? Logs go to stderr and OpenTelemetry, never to a client. The protocol has deprecated its logging.
: - logging-set-level
  - tools-call-with-logging

? Input schemas are flat, because hosts reject $ref and anyOf, and no argument is mirrored in a header.
: - json-schema-2020-12
  - http-custom-header-server-validation

? Tasks are an optional extension. Every call ends within its deadline instead.
: - tasks-*
