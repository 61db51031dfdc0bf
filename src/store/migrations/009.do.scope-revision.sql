-- The revision whose `apply` last cleared the scope or took its baseline. A check of an earlier one must not record over that.
alter table rowbell.scopes add since_revision integer not null default 0;
