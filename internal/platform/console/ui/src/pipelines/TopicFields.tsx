import { Field } from "../components/Field";
import type { Definition } from "./definition";
import { errorAt } from "./errors";
import { useTopics } from "./queries";

type Topics = Pick<Definition, "sourceTopic" | "destinationTopic">;

interface Props {
  value: Topics;
  error: Error | null;
  onChange: (patch: Partial<Topics>, field: string) => void;
}

const fields = [
  ["sourceTopic", "Source topic", "Clear it to choose from all topics."],
  ["destinationTopic", "Destination topic", "A deploy creates it if it is missing."],
] as const;

export function TopicFields({ value, error, onChange }: Props) {
  const topics = useTopics();
  return (
    <div className="columns">
      {fields.map(([field, label, hint]) => (
        <Field
          key={field}
          label={label}
          hint={hint}
          required
          options={topics}
          value={value[field]}
          error={errorAt(error, field)}
          onChange={(topic) => onChange({ [field]: topic }, field)}
        />
      ))}
    </div>
  );
}
