SET lock_timeout = '30s';
ALTER TABLE item ADD slug text;
CREATE FUNCTION fill_slug() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.slug := replace(lower(NEW.name), ' ', '-');
  RETURN NEW;
END $$;
CREATE TRIGGER fill_slug BEFORE INSERT OR UPDATE ON item FOR EACH ROW EXECUTE FUNCTION fill_slug();
UPDATE item SET name = name;
CREATE TEMP TABLE incoming AS SELECT 'Blue cap' AS name;
INSERT INTO item (name) TABLE incoming;
