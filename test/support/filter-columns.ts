export const COLUMNS = {
  id: 'id',
  parent: 'docs.parent',
  properties: {
    owner: 'owner',
    level: { column: 'level', type: 'integer' },
    locked: { column: 'locked', type: 'boolean' },
    due: { column: 'due', type: 'timestamp' },
  },
};

export const columnsOf = ({ id, parent, owner, level, locked, due }) => ({
  id,
  parent,
  properties: { owner, level, locked, due },
});
