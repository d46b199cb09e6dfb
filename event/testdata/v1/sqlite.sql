-- A store at version 1 of the schema, as users have it. It never changes.
CREATE TABLE braid_events ( id TEXT NOT NULL PRIMARY KEY, event_type TEXT NOT NULL, event_key TEXT NOT NULL, version BIGINT NOT NULL, stored_at BIGINT NOT NULL, routes TEXT NOT NULL, consumers TEXT NOT NULL, record BLOB );
CREATE INDEX braid_events_by_version ON braid_events (event_key, version) WHERE version > 0;
CREATE INDEX braid_events_by_age ON braid_events (stored_at);
CREATE TABLE braid_deliveries ( seq INTEGER PRIMARY KEY AUTOINCREMENT, stored_at BIGINT NOT NULL, due_at BIGINT, attempts BIGINT NOT NULL DEFAULT 0, state SMALLINT NOT NULL DEFAULT 0, route TEXT NOT NULL, event_key TEXT NOT NULL, event_id TEXT NOT NULL, failure TEXT NOT NULL DEFAULT '', record BLOB );
CREATE INDEX braid_deliveries_by_route ON braid_deliveries (route, seq) WHERE state = 0;
CREATE INDEX braid_deliveries_by_due ON braid_deliveries (route, state, due_at) WHERE state IN (1, 2);
CREATE INDEX braid_deliveries_by_state ON braid_deliveries (seq) WHERE state = 3;
CREATE INDEX braid_deliveries_by_event ON braid_deliveries (event_id);
CREATE TABLE braid_history ( seq INTEGER PRIMARY KEY AUTOINCREMENT, event_id TEXT NOT NULL, noted_at BIGINT NOT NULL, what TEXT NOT NULL, route TEXT NOT NULL, consumer TEXT NOT NULL, failure TEXT NOT NULL DEFAULT '' );
CREATE INDEX braid_history_by_event ON braid_history (event_id);
CREATE TABLE braid_event_keys ( event_key TEXT NOT NULL PRIMARY KEY, version BIGINT NOT NULL, changed SMALLINT NOT NULL, locked_at BIGINT NOT NULL );
CREATE INDEX braid_event_keys_by_change ON braid_event_keys (event_key) WHERE changed = 1;
CREATE INDEX braid_event_keys_by_age ON braid_event_keys (locked_at) WHERE version = 0;
CREATE TABLE braid_subscriptions ( id INTEGER PRIMARY KEY AUTOINCREMENT, projection TEXT NOT NULL, subscriber TEXT NOT NULL, event_key TEXT NOT NULL, event_types TEXT NOT NULL, version BIGINT NOT NULL, due_at BIGINT, attempts BIGINT NOT NULL, failure TEXT NOT NULL DEFAULT '', told BIGINT NOT NULL, fresh SMALLINT NOT NULL DEFAULT 1, UNIQUE (projection, subscriber, event_key) );
CREATE INDEX braid_subscriptions_by_due ON braid_subscriptions (projection, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX braid_subscriptions_by_told ON braid_subscriptions (event_key, told);
CREATE INDEX braid_subscriptions_by_version ON braid_subscriptions (event_key, version);
CREATE INDEX braid_subscriptions_by_fresh ON braid_subscriptions (id) WHERE fresh = 1;
CREATE TABLE braid_marks ( handler_name TEXT NOT NULL, event_id TEXT NOT NULL, marked_at BIGINT NOT NULL, PRIMARY KEY (handler_name, event_id) );
CREATE INDEX braid_marks_by_age ON braid_marks (marked_at);
CREATE TABLE braid_leases ( route TEXT NOT NULL PRIMARY KEY, holder TEXT NOT NULL, expires_at BIGINT NOT NULL );
CREATE TABLE braid_migrations (version INTEGER NOT NULL PRIMARY KEY);

INSERT INTO braid_migrations (version) VALUES
  (1);

INSERT INTO braid_events (id, event_type, event_key, version, stored_at, routes, consumers, record) VALUES
  ('e1', 'placed', 'Zoë ', 0, 1700000001001, 'out', '', X'0100055a6fc3ab20290963655f736f75726365066f72646572730563655f69640265310763655f7479706506706c616365647b7d'),
  ('e2', 'placed', 'Zoë ', 0, 1700000002001, 'out,internal', '', X'0100055a6fc3ab20290963655f736f75726365066f72646572730563655f69640265320763655f7479706506706c616365647b7d'),
  ('e3', 'placed', '', 0, 1700000003001, 'out', 'billing,stock', X'010100290963655f736f75726365066f72646572730563655f69640265330763655f7479706506706c616365647b7d'),
  ('e4', 'placed', '', 0, 1700000004001, 'out', 'billing', X'010100290963655f736f75726365066f72646572730563655f69640265340763655f7479706506706c616365647b7d'),
  ('e5', 'placed', 'w', 1, 1700000005001, 'out', '', X'01000177290963655f736f75726365066f72646572730563655f69640265350763655f7479706506706c616365647b7d'),
  ('e6', 'placed', 'w', 2, 1700000006001, 'out', '', X'01000177290963655f736f75726365066f72646572730563655f69640265360763655f7479706506706c616365647b7d'),
  ('e7', 'placed', 'v', 1, 1700000007001, '', '', X'01000176290963655f736f75726365066f72646572730563655f69640265370763655f7479706506706c616365647b7d');

INSERT INTO braid_deliveries (seq, stored_at, due_at, attempts, state, route, event_key, event_id, failure, record) VALUES
  (1, 1700000001001, 1700000020001, 2, 1, 'out', 'Zoë ', 'e1', 'boom', X'0100055a6fc3ab20290963655f736f75726365066f72646572730563655f69640265310763655f7479706506706c616365647b7d'),
  (2, 1700000002001, NULL, 0, 0, 'out', 'Zoë ', 'e2', '', X'0100055a6fc3ab20290963655f736f75726365066f72646572730563655f69640265320763655f7479706506706c616365647b7d'),
  (3, 1700000002001, NULL, 0, 0, 'internal', 'Zoë ', 'e2', '', X'0100055a6fc3ab20290963655f736f75726365066f72646572730563655f69640265320763655f7479706506706c616365647b7d'),
  (4, 1700000003001, 1700000030001, 1, 2, 'out', '', 'e3', '', X'010100290963655f736f75726365066f72646572730563655f69640265330763655f7479706506706c616365647b7d'),
  (5, 1700000004001, NULL, 5, 3, 'out', '', 'e4', 'no receipt', X'010100290963655f736f75726365066f72646572730563655f69640265340763655f7479706506706c616365647b7d');

INSERT INTO braid_history (seq, event_id, noted_at, what, route, consumer, failure) VALUES
  (1, 'e1', 1700000010001, 'failed', 'out', '', 'boom'),
  (2, 'e3', 1700000010001, 'sent', 'out', '', ''),
  (3, 'e3', 1700000010001, 'handled', '', 'billing', ''),
  (4, 'e4', 1700000010001, 'retried', 'out', '', ''),
  (5, 'e4', 1700000010001, 'parked', 'out', '', 'no receipt'),
  (6, 'e5', 1700000010001, 'discarded', 'out', '', '');

INSERT INTO braid_event_keys (event_key, version, changed, locked_at) VALUES
  ('Zoë ', 0, 0, 1700000002001),
  ('v', 1, 1, 1700000007001),
  ('w', 2, 0, 1700000005001);

INSERT INTO braid_subscriptions (id, projection, subscriber, event_key, event_types, version, due_at, attempts, failure, told, fresh) VALUES
  (1, 'p', 'idle', 'w', '', 2, NULL, 0, '', 2, 0),
  (2, 'p', 'failing', 'w', 'placed,shipped', 1, 1700000040001, 3, 'boom', 2, 0),
  (3, 'p', 'untold', 'v', '', 0, NULL, 0, '', 0, 0),
  (4, 'p', 'fresh', 'v', '', 0, NULL, 0, '', 0, 1);

INSERT INTO braid_marks (handler_name, event_id, marked_at) VALUES
  ('done', '1e74907a-46d4-5f4d-a81d-1085a7841a95', 1700000000001),
  ('done', 'e2', 1700000000001),
  ('h', '1e74907a-46d4-5f4d-a81d-1085a7841a95', 1700000000001);

INSERT INTO braid_leases (route, holder, expires_at) VALUES
  ('out', 'holder', 1700000060001);
