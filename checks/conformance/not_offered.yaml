# What the suite tests and Plantgate does not offer: a reason, then its scenarios.
# `scenario:check` excuses one check and holds the scenario to the rest.

? Plantgate never calls a model and reads no client's files, so it asks for neither sampling nor roots.
: - tools-call-sampling
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-capability-check
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

? The one thing that Plantgate asks a user is to approve an action, in one round of one form named `approval`.
  These want other names, more forms or rounds, or a question from a prompt.
: - input-required-result-basic-elicitation
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-non-tool-request

? An answer counts only with the requestState of its question. This one sends none, and is asked again.
: - input-required-result-ignore-extra-params

? HTTP has no sessions, so that any replica can answer any request. An older client cannot be asked anything
  there, and cannot resume a stream.
: - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - server-session-lifecycle
  - server-sse-polling
  - server-sse-multiple-streams:server-sse-multiple-streams-session

? An answer is one JSON object. The only other content is the chart of get_telemetry.
: - tools-call-audio
  - tools-call-embedded-resource
  - tools-call-mixed-content

? Prompts are text.
: - prompts-get-embedded-resource
  - prompts-get-with-image

? Resources are text.
: - resources-read-binary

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
