// Where the user is: #queue=NAME&job=ID, so that a queue or a job can be linked to.

/** @param {string} queue @param {string} [job] */
export const hrefOf = (queue, job) => `#${new URLSearchParams(job ? { queue, job } : { queue })}`;

export function currentPlace() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return { queue: parameters.get("queue") ?? "", job: parameters.get("job") ?? "" };
}
