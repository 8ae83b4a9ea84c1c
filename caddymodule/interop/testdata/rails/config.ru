require "logger"
require "rails"
require "action_controller/railtie"

class App < Rails::Application
  config.root = __dir__
  config.eager_load = true
  config.cache_classes = true
  config.logger = Logger.new(nil)
  config.secret_key_base = "only for tests"
end
App.initialize!

class UsersController < ActionController::API
  NAMES = %w[ann ann.lee bob]

  def index
    render plain: NAMES.join(" ")
  end

  def destroy
    NAMES.delete(params[:id])
    head :no_content
  end
end

route = ->(name) { ->(env) { [200, { "X-Target" => env["REQUEST_URI"] }, [name]] } }
App.routes.draw do
  get "/admin(/*rest)", to: route["admin"]
  get "/public(/*rest)", to: route["public"]
  get "/metrics", to: route["metrics"]
  get "/report.csv", to: route["report"]
  get "/users/:id/secrets", to: route["secrets"]
  resources :users, only: %i[index destroy]
  match "/(*rest)", to: route["other"], via: :all
end

run App
