# At api.slack.com/apps, choose "Create New App" and "From a manifest", and paste this.
display_information:
  name: Rowbell
  description: SQL alerts that get an answer
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: true
  bot_user:
    display_name: Rowbell
    always_online: false
oauth_config:
  scopes:
    bot: [chat:write, users:read, users:read.email]
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  token_rotation_enabled: false
