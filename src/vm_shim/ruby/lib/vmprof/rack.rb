# frozen_string_literal: true

require "rack/body_proxy"
require_relative "../vmprof"

module Vmprof
  # Rack middleware that gives each request's samples a `route` label, such as "GET /users/:id".
  #
  #   use Vmprof::Rack
  #   use(Vmprof::Rack) { |env| my_router.pattern_for(env) }
  #
  # The label must be there before the application routes the request. So without a block it is
  # made from the path, less the segments that look like ids.
  #
  # With the causal channel, each request is also the progress point "request", until its body is
  # closed or an exception passes.
  class Rack
    ID_SEGMENT = %r{(?<=/)(?:\d+|\h{8}(?:-\h{4}){3}-\h{12}|\h{16,})(?=[/.]|\z)}
    POINT = "request"
    private_constant :ID_SEGMENT, :POINT

    def initialize(app, &route)
      @app = app
      @route = route || method(:route_from_path)
    end

    def call(env)
      return @app.call(env) unless Vmprof.started?

      Vmprof.label(route: @route.call(env)) do
        Native.causal? ? call_as_progress(env) : @app.call(env)
      end
    end

    private

    def call_as_progress(env)
      Vmprof.progress_begin(POINT)
      status, headers, body = @app.call(env)
      response = [status, headers, ::Rack::BodyProxy.new(body) { Vmprof.progress_end(POINT) }]
    ensure
      Vmprof.progress_end(POINT) unless response
    end

    def route_from_path(env)
      path = env.values_at("SCRIPT_NAME", "PATH_INFO").map { |part| part.to_s.b }.join
      "#{env["REQUEST_METHOD"].to_s.b} #{path.gsub(ID_SEGMENT, ":id")}"
    end
  end
end
