# yaml-language-server: $schema=schema/rowbell.json
# `rowbell dev` runs this as it stands. For `apply` and `serve`, set the variables in the environment or in .env.
timezone: UTC
admin: ops@example.com
store: ${ROWBELL_STORE}
sources:
  shop:
    url: ${SHOP_URL}
    # write_url: ${SHOP_WRITE_URL} # For SQL actions and triggers, so that `url` can be a role that only reads.
    dev_seed: shop.sql # Remove this line to let `rowbell dev` read the database at `url`.
mail:
  url: ${MAIL_URL}
  from: Alerts <alerts@example.com>
inbound:
  address: replies@example.com
