-- +goose Up
-- Lists of open proposals read only their groups' runs, and pass over other agents and actions within the index.
DROP INDEX proposals_open;
CREATE INDEX proposals_open ON proposals (audience, due_at, id, agent, action) WHERE due_at IS NOT NULL;
